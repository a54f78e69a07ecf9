"""Finds rules and skills where Claude Code, Codex, Cursor and Gemini CLI keep them, for tasks and for `doctor`."""

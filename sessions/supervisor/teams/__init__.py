"""Leads and their parts: delegating, messages, the shared limit on cost, and waking a lead."""

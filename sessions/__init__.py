"""The engine. Programs reach it through `sessions.client`."""

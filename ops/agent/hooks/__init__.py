"""Claude Code's hooks. All but `command` and `settings` run inside a hook, on the standard library alone."""

"""Everything that leaves this server: the guarded client, the credentials and one module a vendor."""

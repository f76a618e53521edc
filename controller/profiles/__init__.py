"""TenantProfiles: what one says, what each tenant gets from them, and what is left over. No database or network."""

"""The TenantStatus kind, through which nsdash tells the cluster how each tenant is. It needs no database."""

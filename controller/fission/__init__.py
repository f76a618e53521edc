"""What nsdash knows about Fission: its objects, its install, its routes and its archives."""

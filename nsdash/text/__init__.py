"""Text that the pages, the API and the command line share. Nothing here imports Django."""

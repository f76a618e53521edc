"""Claims due namespaces in batches, runs their components and stores the answers. Every worker does."""

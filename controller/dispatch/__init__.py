"""Claims due namespaces in batches, runs their components and stores the results. It runs on every worker."""

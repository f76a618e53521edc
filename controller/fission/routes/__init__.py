"""The one route table that every namespace shares."""

"""The protocols that turn one data set into one result."""

"""`select`: a gene list for one data set, with an error that can be trusted."""

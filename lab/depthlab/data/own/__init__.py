"""Making a dataset of users' files, in the page and on the command line. See docs/own-data.md."""

"""A file and choices in, a result out, for the command and any other front end. Never prints."""

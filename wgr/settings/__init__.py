"""Each setting, once, for the command line, study files and the library."""

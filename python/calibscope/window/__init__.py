"""The child process in which the window runs models. This package is internal."""

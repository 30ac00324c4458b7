"""The only place that asks git and GitHub about commits. git is asked first, and both give the same answers."""

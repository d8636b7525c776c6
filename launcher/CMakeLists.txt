# The convoy program.

"""One module for each benchmark. Its ``run(context)`` yields the lines to print."""

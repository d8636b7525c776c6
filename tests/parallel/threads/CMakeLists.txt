# A program of its own, so that ThreadSanitizer's build of it needs no launcher.
convoy_tests(reducer_tests convoy_parallel)

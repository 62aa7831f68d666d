"""`make test-gpu`: checks what runs differently on a GPU, and times the predictor there.

It needs no network, no dictionary and no test runner, so that it runs on a borrowed machine.
"""

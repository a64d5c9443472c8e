"""`memsys train reader`: what it teaches, its loss, and the reader that it makes."""

/*
 * What a zygote has freed lies in holes all over its two heaps, Python's and the C library's. A
 * fork that allocates from those must copy a page for nearly every block. With the holes plugged,
 * its blocks lie side by side.
 */
#pragma once

/* Takes blocks that are never freed. The caller holds the interpreter's lock. */
void holes_plug(void);

// What a measured program links against: the C library's allocator, counted.
//
// The program calls malloc under that name, so LLVM knows what it knows of any malloc. The linker sends the call here.
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct Block {
  struct Block *previous, *next;
  size_t size, padding;  // the header keeps malloc's alignment
} Block;

static Block live = {&live, &live, 0, 0};
static size_t live_bytes;
size_t peak_bytes, written_bytes;

// Freed pages stay with the process, so a run pays for no page faults, however much it allocates.
__attribute__((constructor)) static void keep_pages(void) {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
}

void *__wrap_malloc(size_t size) {
  Block *block = malloc(sizeof(Block) + size);
  *block = (Block){&live, live.next, size, 0};
  live.next = live.next->previous = block;
  if ((live_bytes += size) > peak_bytes) peak_bytes = live_bytes;
  return block + 1;
}

void *__wrap_calloc(size_t count, size_t size) { return __builtin_memset(__wrap_malloc(count * size), 0, count * size); }

void __wrap_free(void *memory) {
  if (!memory) return;
  Block *block = (Block *)memory - 1;
  block->previous->next = block->next;
  block->next->previous = block->previous;
  live_bytes -= block->size;
  free(block);
}

void _mlir_ciface_count_written(int64_t bytes) { written_bytes += bytes; }

// Frees what the last run returned or leaked.
void start_afresh(void) {
  while (live.next != &live) __wrap_free(live.next + 1);
  peak_bytes = written_bytes = 0;
}

// The next run gets other pages.
void return_pages(void) {
  start_afresh();
  malloc_trim(0);
}

// What an executed program links against: an allocator and a memcpy that stop it at the first memory error.
//
// Each block has pages of its own, filled with junk, and ends at a guard page. Freeing takes the pages away
// for good, so even a read after free faults. A stopped program does not take the rest of its batch with it.
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

enum { JUNK = 0xcd, MALLOC_ALIGNMENT = 16 };
enum { MAX_GUARDED = 20000 };  // a guard splits a mapping, and Linux allows a process about 65,000
enum State { UNUSED, LIVE, FREED };
static const size_t HEAP_BYTES = (size_t)1 << 36;

typedef struct {
  char *block;  // set only on the first page of a block
  size_t size;
  enum State state;
} Page;

static char *heap;
static Page *pages;
static size_t page_bytes, next_page, live_blocks;
static size_t mallocs, live_bytes, peak_bytes, copied_bytes;
static int reversed;
static sigjmp_buf escape;
static const char *volatile error;

static _Noreturn void stop(const char *why) {
  error = why;
  siglongjmp(escape, 1);
}

static void *map(void *at, size_t bytes, int protection) {
  void *memory = mmap(at, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
  if (memory == MAP_FAILED) {
    perror("mmap");
    _exit(1);
  }
  return memory;
}

static Page *page_of(const void *address) {
  size_t offset = (uintptr_t)address - (uintptr_t)heap;
  return offset < HEAP_BYTES ? &pages[offset / page_bytes] : NULL;
}

static size_t pages_for(size_t size) { return size ? (size + page_bytes - 1) / page_bytes : 1; }

void *_mlir_memref_to_llvm_alloc(size_t size) {
  if (size > HEAP_BYTES / 16 || (next_page + pages_for(size) + 1) * page_bytes > HEAP_BYTES) stop("out of memory");
  size_t first = next_page, count = pages_for(size), bytes = count * page_bytes;
  next_page += count + (++live_blocks < MAX_GUARDED);
  char *start = memset(map(heap + first * page_bytes, bytes, PROT_READ | PROT_WRITE), JUNK, bytes);
  for (size_t i = 0; i < count; i++) pages[first + i].state = LIVE;
  pages[first].block = start + (bytes - (size ? size : 1)) / MALLOC_ALIGNMENT * MALLOC_ALIGNMENT;
  pages[first].size = size;
  mallocs++;
  live_bytes += size;
  if (live_bytes > peak_bytes) peak_bytes = live_bytes;
  return pages[first].block;
}

void _mlir_memref_to_llvm_free(void *block) {
  Page *first = page_of(block);
  if (!first || first->block != block) stop("free of memory that was not allocated");
  if (first->state == FREED) stop("double free");
  size_t count = pages_for(first->size);
  for (size_t i = 0; i < count; i++) first[i].state = FREED;
  map(heap + (first - pages) * page_bytes, count * page_bytes, PROT_NONE);
  live_blocks--;
  live_bytes -= first->size;
}

// The C library's memcpy forgives an overlap, which would hide the mistake.
void checked_memcpy(char *target, const char *source, size_t bytes) {
  if (target != source && target < source + bytes && source < target + bytes) stop("overlapping copy");
  if (target != source) copied_bytes += bytes;
  memmove(target, source, bytes);
}

typedef struct {
  int64_t rank;
  struct {
    char *allocated, *aligned;
    int64_t offset, sizes_then_strides[];
  } *ranked;
} Unranked;

void memrefCopy(int64_t element_bytes, Unranked *source, Unranked *target);  // in MLIR's c_runner_utils

// A copy of a window onto itself is not counted, here or above: --cse and --canonicalize remove most of them.
void checked_strided_copy(int64_t element_bytes, Unranked *source, Unranked *target) {
  const int64_t rank = source->rank, *from = source->ranked->sizes_then_strides, *to = target->ranked->sizes_then_strides;
  int moves = source->ranked->aligned + source->ranked->offset * element_bytes !=
              target->ranked->aligned + target->ranked->offset * element_bytes;
  size_t bytes = element_bytes;
  for (int64_t axis = 0; axis < rank; axis++) {
    bytes *= from[axis];
    moves |= from[axis] > 1 && from[rank + axis] != to[rank + axis];
  }
  if (moves) copied_bytes += bytes;
  memrefCopy(element_bytes, source, target);
}

// Ends the program but not the process, so that its output is still reported.
void checked_exit(int status) { stop(status ? "exit with an error" : ""); }

// The value that an induction variable of a parallel loop takes in place of `index`.
int64_t checked_iteration(int64_t index, int64_t lower, int64_t upper, int64_t step) {
  int64_t last = lower + (upper - lower - 1) / step * step;
  return reversed ? last - (index - lower) : index;
}

static void on_signal(int number, siginfo_t *info, void *context) {
  (void)context;
  if (number == SIGVTALRM) {
    __fsetlocking(stdout, FSETLOCKING_BYCALLER);  // a loop that prints for ever may hold the lock
    stop("out of time");
  }
  if (number != SIGSEGV) stop(strsignal(number));
  Page *page = page_of(info->si_addr);
  if (!page) stop("access to read-only or unmapped memory");
  stop(page->state == FREED ? "use after free" : "access out of bounds");
}

static void set_up(void) {
  page_bytes = sysconf(_SC_PAGESIZE);
  heap = map(NULL, HEAP_BYTES, PROT_NONE);
  pages = map(NULL, HEAP_BYTES / page_bytes * sizeof(Page), PROT_READ | PROT_WRITE);
  static char stack[1 << 16];  // endless recursion leaves no room on the program's own
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  const int caught[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGVTALRM};
  for (size_t i = 0; i < sizeof caught / sizeof *caught; i++) sigaction(caught[i], &action, NULL);
}

// Runs one program and ends its output with the line "@@ mallocs peak_bytes leaked_bytes frees copied_bytes error".
void checked_run(void (*program)(void), int64_t reverse_parallel, int64_t cpu_seconds) {
  if (!heap) set_up();
  size_t first_page = next_page;
  mallocs = live_blocks = live_bytes = peak_bytes = copied_bytes = 0;
  reversed = reverse_parallel;
  error = "";
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_sec = cpu_seconds}, NULL);
  if (!sigsetjmp(escape, 1)) program();
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){0}, NULL);
  printf("\n@@ %zu %zu %zu %zu %zu %s\n", mallocs, peak_bytes, live_bytes, mallocs - live_blocks, copied_bytes, error);
  if (next_page > first_page) map(heap + first_page * page_bytes, (next_page - first_page) * page_bytes, PROT_NONE);
}

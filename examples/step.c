// Trains the layer of step.mlir in static memory.
#include <stdint.h>
#include <stdio.h>

typedef struct { float *allocated, *aligned; intptr_t offset, sizes[2], strides[2]; } Matrix;
typedef struct { char *allocated, *aligned; intptr_t offset, size, stride; } Bytes;

void _mlir_ciface_step(Matrix *w, Matrix *x, Matrix *y, Matrix *rates, Bytes *workspace);
intptr_t _mlir_ciface_step_workspace_bytes(void);

#define MATRIX(data, rows) (&(Matrix){*data, *data, 0, {rows, 64}, {64, 1}})

static float w[64][64], x[32][64], y[32][64], rates[64][64];
static _Alignas(64) char workspace[1 << 16];

int main(void) {
  intptr_t needed = _mlir_ciface_step_workspace_bytes();
  if (needed > (intptr_t)sizeof workspace) return 1;
  x[0][0] = 1, y[0][0] = 8, rates[0][0] = 0.5;
  for (int k = 0; k < 3; k++) {
    Bytes bytes = {workspace, workspace, 0, needed, 1};
    _mlir_ciface_step(MATRIX(w, 64), MATRIX(x, 32), MATRIX(y, 32), MATRIX(rates, 64), &bytes);
    printf("%g\n", w[0][0]);
  }
}

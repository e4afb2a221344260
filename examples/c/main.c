// Calls a kernel that was compiled ahead of time, and checks it against plain C:
//
//   kiln build layer.mlir -o layer.o --header layer.h
//   cc main.c layer.o -o layer && ./layer
#include <stdio.h>
#include <stdlib.h>

#include "layer.h"

enum { ROWS = 2, IN = 4, OUT = 3 };

int main(void) {
  const float x[ROWS][IN] = {{1, 2, 3, 4}, {-1, 0, 1, 0}};
  const float w[IN][OUT] = {{1, 0, 1}, {0, 1, -1}, {2, 0, 0}, {0, 1, -1}};
  float y[ROWS][OUT];

  // aligned_alloc wants a multiple of the alignment.
  void *workspace = aligned_alloc(64, layer_workspace_size(ROWS) / 64 * 64 + 64);
  if (!workspace) return 1;
  int32_t status = layer(&x[0][0], ROWS, &w[0][0], &y[0][0], workspace);
  free(workspace);
  if (status != layer_OK) {
    fprintf(stderr, "%s\n", layer_status_text(status));
    return 1;
  }

  int wrong = 0;
  for (int i = 0; i < ROWS; i++) {
    for (int j = 0; j < OUT; j++) {
      float sum = 0;
      for (int k = 0; k < IN; k++) sum += x[i][k] * w[k][j];
      wrong |= y[i][j] != (sum > 0 ? sum : 0);
      printf("%g%c", y[i][j], j + 1 < OUT ? ' ' : '\n');
    }
  }
  return wrong;
}

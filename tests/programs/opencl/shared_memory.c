#include "host.h"

static const char* code =
    "typedef struct Node { global struct Node* next; long value; } Node;\n"
    "kernel void walk(global Node* first) {\n"
    "    long sum = 0;\n"
    "    for (global Node* node = first->next; node; node = node->next) sum += node->value;\n"
    "    first->value = sum;\n"
    "}\n";

typedef struct Node {
    struct Node* next;
    long value;
} Node;

int main(void) {
    start();
    const size_t size = 100 * sizeof(Node);
    Node* nodes = clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, nodes, size, 0, NULL, NULL));
    for (int i = 0; i < 100; ++i) nodes[i] = (Node){i < 99 ? &nodes[i + 1] : NULL, i};
    OK(clEnqueueSVMUnmap(queue, nodes, 0, NULL, NULL));
    cl_kernel walk = kernel_of(code, "walk", "");
    OK(clSetKernelArgSVMPointer(walk, 0, nodes));
    run(walk, 1, 1);
    Node first;
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, &first, nodes, sizeof first, 0, NULL, NULL));
    CHECK(first.value == 4950);
    clSVMFree(context, nodes);
    return 0;
}

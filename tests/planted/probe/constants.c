// Checks the claims about mpi.h that -DCLAIMS holds, and prints a status with known contents.

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define SAME(real, claimed)                                                                        \
    if ((intptr_t)(real) != (intptr_t)(claimed))                                                   \
    wrong = fprintf(stderr, "%s is not %s\n", #real, #claimed)

int main(void) {
    int wrong = 0;
    CLAIMS

    union {
        MPI_Status status;
        unsigned ints[8];
    } both = {.ints = {0}};
    MPI_Init(NULL, NULL);
    MPI_Status_set_elements_x(&both.status, MPI_BYTE, (5LL << 32) + 6);
    MPI_Status_set_cancelled(&both.status, 1);
    printf("status");
    for (int i = 0; i < 8; i++)
        printf(" %u", both.ints[i]);
    puts("");
    MPI_Finalize();
    return wrong != 0;
}

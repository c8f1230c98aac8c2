! A late sender in Fortran, through mpif.h, or with -DUSE_MPI or -DUSE_MPI_F08 through that module.
!
! property: late-sender
! severity: 0.25
! waiting:  r % 2 == 1
! culprits: r % 2 == 0
! cause:    refine
module physics
    use planted
    implicit none
    real, volatile :: cell = 0
contains
    subroutine solve()
        integer :: turn
        call planted_work_begin(1d0)
        do while (planted_work_remains())
            do turn = 1, 2000
                cell = cell / 2 + 1
            end do
        end do
    end subroutine

    subroutine refine()
        integer :: turn
        call planted_work_begin(1d0)
        do while (planted_work_remains())
            do turn = 1, 2000
                cell = cell / 4 + 1
            end do
        end do
    end subroutine
end module

program bindings
    use physics
#if defined(USE_MPI_F08)
    use mpi_f08
#elif defined(USE_MPI)
    use mpi
#endif
    implicit none
#if !defined(USE_MPI_F08) && !defined(USE_MPI)
    include 'mpif.h'
#endif
    integer :: rank, ranks, value, error

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    call planted_begin(rank, ranks)
    do while (planted_next())
        error = -1
        call solve()
        if (mod(rank, 2) == 0) then
            call refine()
            value = planted_iteration()
            call MPI_Send(value, 1, MPI_INTEGER, rank + 1, 0, MPI_COMM_WORLD, error)
        else
            call MPI_Recv(value, 1, MPI_INTEGER, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error) ! waits here
        end if
        call planted_check(logical(value == planted_iteration(), c_bool))
        call planted_check(logical(error == MPI_SUCCESS, c_bool))
    end do
    call MPI_Finalize(error)
    if (planted_end() /= 0) error stop
end program

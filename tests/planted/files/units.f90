! File calls that libgfortran and MPI make for the program, beside MPI's messages. The marks are as in forms.c.
program units
    use mpi
    use planted
    implicit none
    integer :: rank, error, file, log, raw, total, one = 1
    integer(MPI_OFFSET_KIND) :: own
    real(8) :: field(20000) = 1
    character(16) :: name

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call planted_begin(rank, 2)
    write (name, '(i0)') rank
    open (newunit=log, file='log.'//name)
    open (newunit=raw, file='raw.'//name, access='stream')
    call MPI_File_open(MPI_COMM_WORLD, 'all', MPI_MODE_WRONLY + MPI_MODE_CREATE, MPI_INFO_NULL, file, error)
    own = 800 * rank
    do while (planted_next())
        write (log, '(f6.2)') field(1)
        flush (log) ! counts: write log.* 7
        write (raw) field ! counts: write raw.* 160000
        call MPI_File_write_at(file, own, field, 50, MPI_REAL8, MPI_STATUS_IGNORE, error) ! counts: MPI_File_write_at all 400
        call MPI_File_write_at_all(file, own, field, 100, MPI_REAL8, MPI_STATUS_IGNORE, error) ! counts: MPI_File_write_at_all all 800
        call MPI_Allreduce(one, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
        call planted_check(logical(total == 2, 1))
        call planted_work_begin(1d0)
        do while (planted_work_remains())
        end do
    end do
    call MPI_File_close(file, error)
    call MPI_Finalize(error)
    if (planted_end() /= 0) error stop
end program

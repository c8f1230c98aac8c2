! Waits for ever for a message, in the binding that the build chooses.
module halo
  use BINDING
  implicit none
contains
  subroutine exchange(n)
    integer, intent(in) :: n
    integer :: automatic(n), error
    print '(a)', 'ready'
    flush (6)
    call MPI_Recv(automatic, n, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
  end subroutine
end module

program waiting
  use halo
  implicit none
  integer :: error
  call MPI_Init(error)
  call exchange(100000 + command_argument_count())
  call MPI_Finalize(error)
end program

! The second of two iterations has more work, so one thread waits at the end of the region.
! property: omp-imbalance
! severity: 0.25
! cause:    refine
module mesh
    use planted
    implicit none
contains
    subroutine refine(units)
        real(c_double), intent(in) :: units
        integer, volatile :: turn
        call planted_work_begin(units)
        do while (planted_work_remains())
            do turn = 1, 10000
            end do
        end do
    end subroutine
end module

program imbalance
    use mesh
    implicit none
    integer :: part

    call planted_begin(0, 1)
    do while (planted_next())
        !$omp parallel do ! waits here
        do part = 1, 2
            call refine(real(part, c_double))
        end do
        !$omp end parallel do
    end do
    if (planted_end() /= 0) error stop
end program

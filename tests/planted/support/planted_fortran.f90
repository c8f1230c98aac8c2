! planted.h for Fortran. Work is always computation here.
module planted
    use, intrinsic :: iso_c_binding, only: c_bool, c_double, c_int
    implicit none

    interface
        subroutine planted_begin(rank, size) bind(c)
            import
            integer(c_int), value :: rank, size
        end subroutine

        logical(c_bool) function planted_next() bind(c)
            import
        end function

        integer(c_int) function planted_iteration() bind(c)
            import
        end function

        subroutine planted_check(right) bind(c)
            import
            logical(c_bool), value :: right
        end subroutine

        integer(c_int) function planted_end() bind(c)
            import
        end function

        subroutine planted_work_begin(units) bind(c)
            import
            real(c_double), value :: units
        end subroutine

        logical(c_bool) function planted_work_remains() bind(c)
            import
        end function
    end interface
end module

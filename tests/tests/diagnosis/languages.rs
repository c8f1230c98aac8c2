//! Waits in languages other than C, each at the user's own line.

use rankscope_tests::{Case, Mpi};

fn fortran(binding: &[&str]) -> Case {
    Case::new("languages/bindings.F90", 2).flags(binding)
}

fn rust(name: &str) -> Case {
    Case::new(&format!("rust/src/bin/planted_{name}.rs"), 2)
}

cases! {
    quick {
        fortran_use_mpi_mpich: fortran(&["-DUSE_MPI"]).mpi(Mpi::Mpich).check();
        fortran_use_mpi_f08: fortran(&["-DUSE_MPI_F08"]).check();
        cpp: Case::new("languages/templates.cpp", 2).check();
        python: Case::new("languages/late_sender.py", 2).check();
    }
    full {
        fortran_mpif_h: fortran(&[]).check();
        rust_late_sender: rust("late_sender").check();
        fortran_mpif_h_mpich: fortran(&[]).mpi(Mpi::Mpich).check();
        fortran_use_mpi: fortran(&["-DUSE_MPI"]).check();
        fortran_use_mpi_f08_mpich: fortran(&["-DUSE_MPI_F08"]).mpi(Mpi::Mpich).check();
        fortran_mpif_h_conda_openmpi5: fortran(&[]).mpi(Mpi::OpenMpi5).check();
        fortran_mpif_h_conda_mpich5: fortran(&[]).mpi(Mpi::Mpich5).check();
        cpp_mpich: Case::new("languages/templates.cpp", 2).mpi(Mpi::Mpich).check();
        rust_wait_at_nxn: rust("wait_at_nxn").check();
        rust_late_sender_mpich: rust("late_sender").mpi(Mpi::Mpich).check();
    }
}

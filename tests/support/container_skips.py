"""The tests that can't pass in a container or a VM, and why. test_landlock.py has their kin."""

import pytest

UNREPORTED = "the container's filter refuses the call before Cloche's can report it"
NO_LISTING = "/proc lists the container's processes too"
OTHER_ERRNO = "what is refused gives EACCES"

REASONS = {
    "test_a_deep_tree_is_collected_as_far_as_is_sane": "a tree deeper than 256 is a disk_limit",
    "test_a_forbidden_call_is_denied": UNREPORTED,
    "test_a_full_disk_can_be_cleared": "a write to a full disk does not fail",
    "test_a_large_input_is_mounted_read_only": "inputs are copied",
    "test_a_program_that_clings_on_is_ended": "process 1 is not the run's init",
    "test_a_sparse_file_counts_by_its_apparent_size": "no file can be larger than the disk limit",
    "test_every_namespace_is_its_own": "it has none",
    "test_every_kernel_is_confined_as_a_run_is": NO_LISTING,
    "test_files_and_folders_of_mode_000_are_collected": "the working directory is another user's",
    "test_files_stay_and_processes_go": NO_LISTING,
    "test_it_excuses_nothing": UNREPORTED,
    "test_only_harmless_devices_are_there": "/dev can't be listed",
    "test_proc_is_masked": "/proc is the host's, and closed by Landlock",
    "test_the_environment_is_the_fixed_one": "it has TMPDIR and LD_PRELOAD too",
    "test_the_only_processes_are_init_and_its_own": NO_LISTING,
    "test_the_project_around_a_venv_is_out_of_sight": OTHER_ERRNO,
    "test_the_root_is_read_only": OTHER_ERRNO,
}

# They look at the run from the host, or take the host's kernel for its own.
VM_REASONS = {
    "test_it_is_not_the_hosts_root": "the host sees only QEMU, which test_guests.py looks at",
    "test_landlock_is_in_force": "the kernel is not the host's",
}


@pytest.fixture(autouse=True)
def skip_what_needs_namespaces(request: pytest.FixtureRequest) -> None:
    reason = REASONS.get(request.node.originalname)
    if reason and request.node.callspec.params.get("host") == "container":
        pytest.skip(f"in a container, {reason}")
    reason = VM_REASONS.get(request.node.originalname)
    if reason and "vm" in request.node.callspec.params.values():
        pytest.skip(f"in a VM, {reason}")

# Runs the network guard's program for the processor that this machine lacks.
debian_packages qemu-user

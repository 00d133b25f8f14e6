/* A QEMU plugin that counts executed instructions, and prints the total whenever the guest calls getppid.
 * Distributions ship no plugin header, so the few functions used are declared here. */
#include <stdint.h>
#include <stdio.h>

enum { AARCH64_GETPPID = 173, READS_NO_REGISTERS = 0 };

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*)(unsigned, void *), int flags, void *data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, void (*)(uint64_t, unsigned, int64_t));
size_t qemu_plugin_tb_n_insns(const void *block);

const int qemu_plugin_version = PLUGIN_VERSION;
static unsigned long long total;

static void executed(unsigned thread, void *length) {
    if (thread == 0) total += (uintptr_t)length;
}

static void translated(uint64_t id, void *block) {
    qemu_plugin_register_vcpu_tb_exec_cb(block, executed, READS_NO_REGISTERS, (void *)qemu_plugin_tb_n_insns(block));
}

static void system_call(uint64_t id, unsigned thread, int64_t number) {
    if (number == AARCH64_GETPPID) fprintf(stderr, "instructions %llu\n", total);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_vcpu_syscall_cb(id, system_call);
    return 0;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Takes LNet down in a guest that has no lnetctl. A module parameter can bring
 * LNet up, but only a request brings it down, and until then nothing unloads.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>

#define UNCONFIGURE	_IOWR('e', 56, long)
#define BARE_REQUEST	0x0001000b

int main(void)
{
	struct {
		uint32_t size, version;
	} request = { sizeof(request), BARE_REQUEST };
	int lnet = open("/dev/lnet", O_RDWR);

	if (lnet < 0 || ioctl(lnet, UNCONFIGURE, &request))
		err(1, "/dev/lnet");
	return 0;
}

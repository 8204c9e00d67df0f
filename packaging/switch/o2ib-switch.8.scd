o2ib-switch(8)

# NAME

o2ib-switch - choose between this ko2iblnd and Lustre's own

# SYNOPSIS

*o2ib-switch* [*--reload*] [*--kernel* _RELEASE_] [*--root* _DIR_] [*o2ib*|*stock*|*refresh*|*guard*]

# DESCRIPTION

Says which _ko2iblnd_ is loaded, and which *modprobe* will load next. Lustre's
own file is never changed or moved.

*o2ib*
	Choose this driver, for each kernel that it is installed for and fits. It
	fits if it was built against the installed Lustre and RDMA stack, and is
	signed where the node demands that.

*stock*
	Choose Lustre's own driver. The choice outlasts upgrades of this one.

*refresh*
	Apply the last choice again. Installers run this.

*guard*
	If this driver is chosen and no longer fits, put Lustre's own back and load
	it. *modprobe* runs this before it loads this driver.

# OPTIONS

*--reload*
	Also run *lustre_rmmod*, and load the chosen driver. Unmount Lustre first,
	and configure LNet again afterwards.

*--kernel* _RELEASE_
	Report on this kernel, not the running one. With *refresh*, act only on it.

*--root* _DIR_
	Act on the image in _DIR_, not on this node.

# EXIT STATUS

0 if the chosen driver will load next, 1 with the reason if not, and 2 for wrong
usage.

# FILES

_/lib/modules/RELEASE/updates/o2ib/ko2iblnd.ko_
	A link to this driver, while it is chosen.

_/var/lib/ko2iblnd/stock_
	Exists while stock is chosen.

# SEE ALSO

*o2ibctl*(8), *o2ibtop*(8), *depmod.d*(5)

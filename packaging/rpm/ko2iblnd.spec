# SPDX-License-Identifier: GPL-2.0
# Packs what "make rpm" has staged. See the script "build" for its macros.

# The modules are stripped, and may be signed.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
%global __requires_exclude_from ^/usr/(share|src)/

%define summary_of() %(head -n 1 %{parts}/%1.description)
%define text_of() %(tail -n +2 %{parts}/%1.description)

Name: ko2iblnd
Version: %{o2ib_version}
Release: %{revision}%{?dist}
Summary: RDMA network driver for Lustre
License: GPL-2.0-only

%description
A wire-compatible replacement for Lustre's ko2iblnd.

%install
for part in %{chosen}; do
	cp -a %{stage}/$part/. %{buildroot}
done

%if %{defined with_tools}
%package tools
Summary: %{summary_of tools}
Recommends: kmod libarchive libkdumpfile libmicrohttpd kmod-libs libkmod2
Suggests: bpftrace

%description tools
%{text_of tools}

%files tools
/usr/bin/*
/usr/lib/systemd/system/*
/usr/share/bash-completion/completions/*
/usr/share/ko2iblnd
%doc /usr/share/doc/ko2iblnd-tools
%{?with_man:%doc /usr/share/man/man8/o2ibctl.8}
%{?with_man:%doc /usr/share/man/man8/o2ibtop.8}
%endif

%if %{defined with_common}
%package common
Summary: %{summary_of common}
BuildArch: noarch
Requires: kmod findutils gawk

%description common
%{text_of common}

# A driver that no longer fits a new Lustre or RDMA stack gives way to stock.
%transfiletriggerin common -- /lib/modules /usr/lib/modules /usr/src
cat > /dev/null
/usr/sbin/o2ib-switch refresh || true

%postun common
[ "$1" != 0 ] || rm -rf /var/lib/ko2iblnd

%files common
/usr/sbin/o2ib-switch
/usr/lib/ko2iblnd
/lib/depmod.d/o2ib.conf
/lib/modprobe.d/o2ib.conf
%{?with_man:%doc /usr/share/man/man8/o2ib-switch.8}
%endif

%if %{defined with_dkms}
%package dkms
Summary: %{summary_of dkms}
BuildArch: noarch
Requires: dkms gcc make binutils xz ko2iblnd-common >= %{version}
Requires(preun): dkms ko2iblnd-common
Conflicts: ko2iblnd-prebuilt

%description dkms
%{text_of dkms}

# An upgrade removes the old build before its source is replaced.
%pre dkms
for old in /var/lib/dkms/ko2iblnd/*/source; do
	[ ! -e "$old" ] || dkms remove "ko2iblnd/$(basename "${old%/source}")" --all
done

%posttrans dkms
/usr/src/ko2iblnd-%{version}/packaging/dkms/rebuild

# A new Lustre or RDMA stack, prebuilt or for DKMS, needs a new build of the driver.
%transfiletriggerin dkms -- /lib/modules /usr/lib/modules /usr/src
cat > /dev/null
/usr/src/ko2iblnd-%{version}/packaging/dkms/rebuild

%preun dkms
[ "$1" != 0 ] || [ ! -d /var/lib/dkms/ko2iblnd/%{version} ] || dkms remove ko2iblnd/%{version} --all
[ "$1" != 0 ] || rm -rf /var/cache/ko2iblnd

%files dkms
/usr/src/ko2iblnd-%{version}
%endif

%if %{defined with_modules}
%package modules-%{kernel}
Summary: %{summary_of modules}
Requires: ko2iblnd-common >= %{version}
Requires(post,postun): ko2iblnd-common
Provides: ko2iblnd-prebuilt
# Symbol versions are checked against the installed modules, by o2ib-switch.
AutoReqProv: no

%description modules-%{kernel}
%{text_of modules}

%post modules-%{kernel}
/usr/sbin/o2ib-switch --kernel %{kernel} refresh

%postun modules-%{kernel}
/usr/sbin/o2ib-switch --kernel %{kernel} refresh

%files modules-%{kernel}
/lib/modules/%{kernel}/updates/ko2iblnd
%endif

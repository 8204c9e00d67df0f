/* SPDX-License-Identifier: GPL-2.0 */
/* Each subcommand gets its own name as argv[0], and returns an exit status. */
#ifndef O2IBCTL_COMMANDS_H
#define O2IBCTL_COMMANDS_H

int cluster_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int export_main(int argc, char **argv);
int load_main(int argc, char **argv);
int ping_main(int argc, char **argv);
int status_main(int argc, char **argv);
int peers_main(int argc, char **argv);
int conns_main(int argc, char **argv);
int pools_main(int argc, char **argv);
int trace_main(int argc, char **argv);
int dump_main(int argc, char **argv);
int bundle_main(int argc, char **argv);
int postmortem_main(int argc, char **argv);
int why_main(int argc, char **argv);

#endif

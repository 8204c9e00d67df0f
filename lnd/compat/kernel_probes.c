#ifdef PROBE_RDMA
#include <rdma/rdma_cm.h>
#endif

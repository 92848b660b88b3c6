/* MPI's types, for the simulator. It has no MPI calls, so one that is made outside the platform
 * does not compile. */
#ifndef SIM_MPI_H
#define SIM_MPI_H

typedef int MPI_Comm, MPI_Errhandler;
typedef struct sim_message *MPI_Message;
typedef struct sim_request *MPI_Request;

enum { MPI_COMM_NULL = -2, MPI_COMM_SELF = -1, MPI_COMM_WORLD = 0 };

#endif

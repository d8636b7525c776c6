// A kernel that does 1 or 8 independent JOBS, each with its own arguments and its own run of the work-groups.
// It names a job's parameters by a macro FIELDS(F, i), which lists each as F(i, type, name).
#ifndef COMMON_JOBS
#define COMMON_JOBS

#define JOB_FIELD(i, type, name) type name;
#define JOB_PARAMETER(i, type, name) , type name##i
#define JOB_ARGUMENT(i, type, name) , name##i

#if JOBS == 1
#define EACH_LATER_JOB(F, FIELDS)
#else
#define EACH_LATER_JOB(F, FIELDS) \
  F(1, FIELDS) F(2, FIELDS) F(3, FIELDS) F(4, FIELDS) F(5, FIELDS) F(6, FIELDS) F(7, FIELDS)
#endif

#define LATER_PARAMETERS(i, FIELDS) , uint first_group##i FIELDS(JOB_PARAMETER, i)
#define JOB_PARAMETERS(FIELDS) uint first_group0 FIELDS(JOB_PARAMETER, 0) EACH_LATER_JOB(LATER_PARAMETERS, FIELDS)

#define JOB_OF(i, FIELDS) (Job){get_group_id(0) - first_group##i FIELDS(JOB_ARGUMENT, i)}
#define TAKE_LATER_JOB(i, FIELDS) if (get_group_id(0) >= first_group##i) job = JOB_OF(i, FIELDS);

// Declares `job`, which has the fields of the work-group's job, and its `group` among that job's.
#define TAKE_JOB(FIELDS)   \
  typedef struct {         \
    uint group;            \
    FIELDS(JOB_FIELD, 0)   \
  } Job;                   \
  Job job = JOB_OF(0, FIELDS); \
  EACH_LATER_JOB(TAKE_LATER_JOB, FIELDS)

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* o2ibctl cluster: many nodes' answers, and what they come to. See docs/cluster.md. */
#ifndef O2IBCTL_CLUSTER_H
#define O2IBCTL_CLUSTER_H

#include "nodeset.h"
#include "output.h"
#include "remote.h"

struct json_object;

struct request {
	struct nodeset nodes;		/* sorted */
	struct remote remote;
	const char *program;		/* o2ibctl, for the nodes' shells */
	const char *answers;
	const char *folder;
	const char *mask_key;
	__u64 since;
	bool all, json;
};

/* What a node's troubles amount to in one era. A counterpart is the other end of a troubled pair. */
struct tally {
	size_t counterparts;
	size_t complaints;		/* its own, one for each peer NID */
	size_t accusers;
	size_t shown;			/* counterparts that answered, whose trouble is put down to it */
	size_t doubtful;		/* counterparts that were not heard, and have other troubles too */
	bool spread;			/* its counterparts are not all in one group */
	const char *their_group;
	const char *cause;		/* the first that a complaint names */
	bool mixed;			/* another names another */
	bool confessed;			/* to a fault that is not about one peer */
	bool fairly_accused;		/* by a node that is at peace with many others */
};

/* A node that was asked, or one that an answer names. */
struct party {
	const char *name;		/* as listed; else its host's name, or its NID */
	size_t number;			/* in the order of names */
	__u64 *nids;
	size_t nid_count;
	const char *group;

	bool listed, answered;
	const char *hostname;		/* its own word for it */
	size_t peers_total;
	/* Why it has not answered, or why its answer cannot be an all-clear. */
	const char *problem;
	const char *limits;
	bool is_alias;			/* of another that answered */
	struct tally tally;

	/* While saved answers are read */
	struct output begun;		/* the lines so far of its answer */
	char *said;			/* the last other text from it, or about it */
	bool given_up;			/* for a timeout or a limit, so that @problem stands */
};

/* The causes that one verdict names. There is one of each, so pointers compare. */
#define CAUSES_MAX	8

struct causes {
	const char *names;		/* joined by " or " */
	size_t count;
	struct {
		const char *name, *meaning, *next_step;
	} list[CAUSES_MAX];
	bool of_the_path;		/* a fault at either end can look like this */
};

enum era { ERA_NOW, ERA_EARLIER, ERAS };

/* One node's verdict on one peer. */
struct complaint {
	struct party *witness;
	__u64 peer_nid, suspect_nid;	/* each may be 0 */
	struct party *peer, *suspect;	/* the same; the peer is the witness if there is none */
	const struct causes *causes;
	const char *gist;		/* its first evidence, or NULL */
	enum era era;

	/* The merge's result. Unless that is @suspected, it is only the more troubled end. */
	struct party *subject;
	bool suspected;
};

/* A node that blames itself because all its paths are bad has only guessed. */
static inline bool is_confession(const struct complaint *complaint)
{
	return complaint->suspect == complaint->witness &&
	       (!complaint->causes->of_the_path || complaint->peer == complaint->witness);
}

/* A subject, with all that is put down to it. */
struct member {
	struct party *party;
	enum era era;
	bool suspected;
	const struct complaint *typical;	/* whose causes stand for all */
	struct nodeset others;		/* its counterparts */
	size_t witnesses;		/* how many of those complain of it */
	const char *others_group;	/* if several, and all in one */
	const char *shared_group;	/* its own, if several like it are there */
};

/* Members that are alike. */
struct finding {
	const struct member *members;
	size_t count;
	size_t pairs;
};

struct survey {
	struct party **parties;		/* in the order of names, once merged */
	size_t party_count;
	void *by_name, *by_nid, *causes;
	size_t cause_count;
	struct complaint *complaints;
	size_t complaint_count;
	bool has_list;			/* else a node that is silent is not missed */
	size_t asked, answered;
	size_t unread_lines;

	struct member *members;
	struct finding *findings;	/* worst first */
	size_t finding_count;
};

/* survey.c */
struct party *survey_find(const struct survey *survey, const char *name);
/* Or else with @domain, which may be NULL, after its name. */
struct party *survey_find_in(const struct survey *survey, const char *name, const char *domain);
struct party *survey_party(struct survey *survey, const char *name);
/* Once all answers are in, finds out whom their NIDs stand for. */
void survey_resolve(struct survey *survey);
/* "healthy", "sick" or "unknown" */
const char *survey_outcome(const struct survey *survey);

/* answer.c. @text is the JSON of "o2ibctl why". What is wrong with it is @node's problem. */
void answer_take(struct survey *survey, struct party *node, const char *text);
/* For an answer that came with no name: returns the node that it says it is from, or NULL. */
struct party *answer_sender(struct survey *survey, const char *text, const char *domain);

/* collect.c and saved.c */
void collect_live(struct survey *survey, struct request *request);
int collect_saved(struct survey *survey, const char *path);

/* merge.c gives each complaint its subject, and findings.c groups them. */
void merge_complaints(struct survey *survey);
void findings_make(struct survey *survey);

/* Nodes that have the same thing said of them. */
struct remark {
	const char *text;
	struct nodeset nodes;
};

struct remarks {
	struct remark **list;
	size_t count;
	void *by_text;
};

/* remarks.c. Both ways of reporting put those of most nodes first. */
void remarks_add(struct remarks *remarks, const char *text, const char *node);
/* Takes at most @most lines for them, and says what that left out. */
void remarks_print(FILE *to, struct remarks *remarks, const char *title, size_t most);
void remarks_json(struct json_object *parent, const char *key, struct remarks *remarks);

struct caveats {
	struct remarks silent, unclear, limited;
};

struct caveats survey_caveats(const struct survey *survey);

void cluster_print_text(const struct survey *survey, bool all);
void cluster_print_json(const struct survey *survey);

/* bundles.c. Returns an exit status. */
int cluster_bundles(struct request *request);

#endif

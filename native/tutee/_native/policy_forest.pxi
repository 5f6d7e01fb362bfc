# Oblique decision trees, each improved by a random local search for a low description length.
#
# A tree lies in pre-order: a split is followed by the subtree below its plane, then the one above.

cdef enum:
    MAX_NODES = 127

cdef struct Node:
    int span  # nodes in this subtree; 1 for a leaf
    int label
    Plane plane

TREE_BYTES = MAX_NODES * sizeof(Node)


cdef struct Forest:
    Split split
    const int* labels
    int count, classes
    int first_fresh  # rows from here on are new
    Node* trees
    int tree_count
    Node* regrow  # this subtree is to be grown again, or replaced by one of its children
    float deadline  # past this much work, trees are only scored and pruned
    float revise_chance  # the chance that a split is revised
    float cost_weight  # how much a plane's cost counts when one is first chosen
    float* entropy  # n log n
    float* values  # of a plane, at each point
    int* order
    int* buckets


cdef inline Node* upper_child(Node* node) noexcept nogil:
    return node + 1 + node[1].span


cdef inline int classify(Node* node, const float* point) noexcept nogil:
    while node.span > 1:
        node = upper_child(node) if plane_value(&node.plane, point) > 0 else node + 1
    return node.label


cdef inline const float* point_at(Forest* f, int row) noexcept nogil:
    return f.split.points + row * f.split.width


cdef void sort_values(Forest* f, int count) noexcept nogil:
    """Fills g.order. Buckets leave the insertion sort little to do."""
    cdef float low = INFINITY, high = -INFINITY, scale
    cdef int i, slot, item
    for i in range(count):
        low, high = min(low, f.values[i]), max(high, f.values[i])
    scale = (count - 1) / (high - low + 1e-20)
    memset(f.buckets, 0, (count + 1) * sizeof(int))
    for i in range(count):
        f.buckets[1 + <int> ((f.values[i] - low) * scale)] += 1
    for i in range(count):
        f.buckets[i + 1] += f.buckets[i]
    for i in range(count):
        slot = <int> ((f.values[i] - low) * scale)
        f.order[f.buckets[slot]] = i
        f.buckets[slot] += 1
    for i in range(1, count):
        item, slot = f.order[i], i
        while slot > 0 and f.values[f.order[slot - 1]] > f.values[item]:
            f.order[slot] = f.order[slot - 1]
            slot -= 1
        f.order[slot] = item


cdef void try_plane(
    Forest* f, Plane plane, const int* rows, int count, Plane* best, float* least,
) noexcept nogil:
    """Slides `plane` to where it leaves the least entropy, and keeps it if it beats `best`."""
    cdef int[MAX_OUTPUTS] under, over
    cdef float* nlogn = f.entropy
    cdef float mixed = 0, cost, here, after
    cdef float penalty = f.cost_weight * plane_cost(&f.split, plane.terms, count)
    cdef int i, k
    penalty += normal(&f.split.seed)
    plane.weights[plane.terms] = 0
    for k in range(f.classes):
        under[k] = over[k] = 0
    for i in range(count):
        f.values[i] = plane_value(&plane, point_at(f, rows[i]))
        over[f.labels[rows[i]]] += 1
        if not fabsf(f.values[i]) < 1e15:
            return
    sort_values(f, count)
    for k in range(f.classes):
        mixed -= nlogn[over[k]]
    for i in range(count - 1):
        k = f.labels[rows[f.order[i]]]
        mixed += nlogn[under[k]] - nlogn[under[k] + 1] + nlogn[over[k]] - nlogn[over[k] - 1]
        under[k] += 1
        over[k] -= 1
        cost = penalty + mixed + nlogn[i + 1] + nlogn[count - i - 1]
        here, after = f.values[f.order[i]], f.values[f.order[i + 1]]
        if cost < least[0] and after > here:
            least[0], best[0] = cost, plane
            best.weights[plane.terms] = -0.5 * (here + after)
    f.split.work += 2 * count


cdef void choose_features(Split* s, Plane* plane) noexcept nogil:
    """Adds every feature if there is room, or else some, favouring those that part the sides."""
    cdef int i, j, feature, chosen = 0
    cdef float bias, most
    if s.width <= MAX_TERMS:
        for j in range(s.width):
            add_term(plane, j)
        return
    for _ in range(MAX_TERMS - plane.terms):
        most = -1
        for _ in range(3):
            feature, bias = random_below(&s.seed, s.width), 0
            for i in range(s.count):
                bias += s.signs[i] * s.points[s.rows[i] * s.width + feature]
            if fabsf(bias) > most:
                most, chosen = fabsf(bias), feature
        add_term(plane, chosen)
    s.work += 3 * s.count


cdef bint find_split(Forest* f, const int* rows, int count, Plane* best) noexcept nogil:
    """Tries single features, other trees' planes, and a plane fitted between two classes."""
    cdef Split* s = &f.split
    cdef Plane plane
    cdef Node* node
    cdef float least = INFINITY
    cdef int i, j, one, other
    plane.terms, plane.weights[0] = 1, 1
    for j in range(min(s.width, 16)):
        plane.features[0] = j if s.width <= 16 else random_below(&s.seed, s.width)
        try_plane(f, plane, rows, count, best, &least)
    for _ in range(6):
        node = f.trees + MAX_NODES * random_below(&s.seed, f.tree_count)
        node += random_below(&s.seed, max(node.span, 1))
        if node.span > 1 and (node.plane.terms > 1 or s.width > 16):
            try_plane(f, node.plane, rows, count, best, &least)
    if s.width == 1 or count < 6:
        return least < INFINITY

    one = f.labels[rows[random_below(&s.seed, count)]]
    j = random_below(&s.seed, count)
    while f.labels[rows[j]] == one:
        j = (j + 1) % count
    other = f.labels[rows[j]] if random_below(&s.seed, 2) else -1  # -1 stands for all the others
    s.count = 0
    for i in range(count):
        if other < 0 or f.labels[rows[i]] == one or f.labels[rows[i]] == other:
            s.rows[s.count] = rows[i]
            s.signs[s.count] = 1 if f.labels[rows[i]] == one else -1
            s.count += 1
    plane.terms = 0
    choose_features(s, &plane)
    fit_plane(s, &plane)
    try_plane(f, plane, rows, count, best, &least)
    return least < INFINITY


cdef void revise_plane(
    Forest* f, Node* old, const int* rows, int count, Plane* plane,
) noexcept nogil:
    """Moves a split, given its subtrees. Only points that just one of them gets right matter."""
    cdef Split* s = &f.split
    cdef Plane other
    cdef int i, errors, other_errors, sign
    cdef float gain
    s.count = 0
    for i in range(count):
        sign = classify(upper_child(old), point_at(f, rows[i])) == f.labels[rows[i]]
        sign -= classify(old + 1, point_at(f, rows[i])) == f.labels[rows[i]]
        s.rows[s.count], s.signs[s.count] = rows[i], sign
        s.count += sign != 0
    s.work += count * (0.5 + 0.6 * logf(old.span))
    if s.count == 0:
        return
    sample_plane(s, plane, 2 + 4 * (plane.terms - 1), &errors)
    if s.width == 1 or uniform(&s.seed) > (0.2 if errors else 0.1):
        return
    other = plane[0]
    if errors and random_below(&s.seed, 3) == 0:
        choose_features(s, &other)
    else:
        add_term(&other, random_below(&s.seed, s.width))
    fit_plane(s, &other)
    sample_plane(s, &other, 4 * other.terms, &other_errors)
    gain = s.error_cost * (errors - other_errors)
    gain += plane_cost(s, plane.terms, count) - plane_cost(s, other.terms, count)
    if gain > logf(uniform(&s.seed)):
        plane[0] = other


cdef float revise(
    Forest* f, Node* old, Node* out, int room, int* rows, int count,
) noexcept nogil:
    """Writes a revision of the subtree `old`, or a new one for NULL, and returns its cost."""
    cdef Split* s = &f.split
    cdef int[MAX_OUTPUTS] votes
    cdef int i, k, label = 0, lower = 0
    cdef float leaf_cost, cost, most = -1
    cdef bint misses_fresh = False, grown
    cdef Plane plane
    if old != NULL and old == f.regrow:
        if old.span == 1 or random_below(&s.seed, 3):
            old = NULL
        else:
            old += 1 + random_below(&s.seed, 2) * old[1].span
    memset(votes, 0, f.classes * sizeof(int))
    for i in range(count):
        votes[f.labels[rows[i]]] += 1
        if old != NULL and rows[i] >= f.first_fresh and not misses_fresh:
            misses_fresh = classify(old, point_at(f, rows[i])) != f.labels[rows[i]]
    for k in range(f.classes):
        cost = votes[k] + 0.5 * uniform(&s.seed)
        if cost > most:
            most, label = cost, k
    leaf_cost = s.error_cost * (count - votes[label]) + logf(f.classes)
    out.span, out.label = 1, label
    s.work += 0.4 * count + 5
    if votes[label] == count or room < 3:
        return leaf_cost

    grown = old == NULL or old.span == 1
    if grown:
        if s.work > f.deadline or leaf_cost + 1 < plane_cost(s, 1, count) + 2 * logf(f.classes):
            return leaf_cost
        if old != NULL and uniform(&s.seed) > (0.5 if misses_fresh else 0.03) * f.revise_chance:
            return leaf_cost
        if room < MAX_NODES // 2 and old == NULL and random_below(&s.seed, 2):
            return leaf_cost
        if not find_split(f, rows, count, &plane):
            return leaf_cost
    else:
        plane = old.plane
        if s.work < f.deadline and (misses_fresh or uniform(&s.seed) < f.revise_chance):
            revise_plane(f, old, rows, count, &plane)
    for i in range(count):
        if not plane_value(&plane, point_at(f, rows[i])) > 0:
            rows[i], rows[lower] = rows[lower], rows[i]
            lower += 1
    if lower == 0 or lower == count:
        if grown:
            return leaf_cost
        return revise(f, old + 1 if lower else upper_child(old), out, room, rows, count)

    cost = plane_cost(s, plane.terms, count)
    cost += revise(f, NULL if grown else old + 1, out + 1, room - 2, rows, lower)
    cost += revise(
        f, NULL if grown else upper_child(old), upper_child(out),
        room - 1 - out[1].span, rows + lower, count - lower,
    )
    if cost + logf(uniform(&s.seed)) > leaf_cost:
        return leaf_cost
    out.span, out.plane = 1 + out[1].span + upper_child(out).span, plane
    return cost


cdef float revise_tree(Forest* f, Node* tree, Node* out, int* rows) noexcept nogil:
    """`out` may be `tree` itself."""
    cdef Node[MAX_NODES] revised
    f.cost_weight = uniform(&f.split.seed)
    cdef float cost = revise(f, tree if tree.span else NULL, revised, MAX_NODES, rows, f.count)
    memmove(out, revised, revised[0].span * sizeof(Node))
    return cost


cdef void improve_forest(Forest* f, float* costs, int* rows, float work) noexcept nogil:
    """Revises every tree, replaces the worst, then regrows subtrees until the work is done."""
    cdef Node[MAX_NODES] trial
    cdef Node* tree
    cdef uint64_t* seed = &f.split.seed
    cdef int t, other, first = random_below(seed, f.tree_count)
    cdef float cost
    f.deadline = 0.8 * work
    for other in range(f.tree_count):
        t = (first + other) % f.tree_count
        tree = f.trees + t * MAX_NODES
        costs[t] = revise_tree(f, tree, tree, rows)
    f.first_fresh = f.count
    for t in range(f.tree_count):
        other = random_below(seed, f.tree_count)
        if costs[t] > 1.05 * costs[other] + 6:
            tree = f.trees + other * MAX_NODES
            costs[t] = revise_tree(f, tree, f.trees + t * MAX_NODES, rows)
    work = max(work, f.split.work + 0.3 * work)
    f.deadline = work + 40 * f.count
    f.revise_chance = min(1, 2 * f.revise_chance)
    while f.split.work < work:
        t = random_below(seed, f.tree_count)
        tree = f.trees + t * MAX_NODES
        other = random_below(seed, tree.span) if random_below(seed, 5) else 0
        f.regrow = tree + (random_below(seed, other + 1) if tree[other].span == 1 else other)
        cost = revise_tree(f, tree, trial, rows)
        f.regrow = NULL
        for _ in range(3):
            if cost < 1.3 * costs[t] + 15:
                cost = revise_tree(f, trial, trial, rows)
        if cost + 1.5 * logf(uniform(seed)) < costs[t]:
            costs[t] = cost
            memcpy(tree, trial, trial[0].span * sizeof(Node))
        f.split.work += 200


def fit_forest(
    unsigned char[:, ::1] trees, float[::1] costs, const float[:, ::1] points,
    const int[::1] labels, int classes, int fresh, float noise, float work, uint64_t seed,
):
    """Revises `trees` (trees, TREE_BYTES; zeros to begin) for about `work` times 10 ns.

    The last `fresh` points are new, and `noise` is the share of labels that are wrong.
    `costs` (trees,) receives each tree's description length.
    """
    cdef int count = points.shape[0], room = count + LANES, i
    cdef float* scratch = <float*> calloc((MAX_COLUMNS + 9) * room, sizeof(float))
    if scratch == NULL:
        raise MemoryError
    cdef int* rows = <int*> scratch
    cdef Forest f = Forest(
        Split(
            &points[0, 0], points.shape[1], 0, rows + room, scratch + 2 * room, 0,
            <lanes*> (scratch + 9 * room), <lanes*> (scratch + 3 * room),
            <lanes*> (scratch + 4 * room),
            logf((1 - noise) * max(classes - 1, 1) / noise), 0, seed,
        ),
        &labels[0], count, classes, count - fresh, <Node*> &trees[0, 0], trees.shape[0],
        NULL, 0, min(1, 120.0 / count), 0,
        scratch + 5 * room, scratch + 6 * room, rows + 7 * room, rows + 8 * room,
    )
    with nogil:
        for i in range(count):
            rows[i] = i
            f.entropy[i + 1] = (i + 1) * logf(i + 1)
        improve_forest(&f, &costs[0], rows, work)
    free(scratch)


def predict_forest(
    const unsigned char[:, ::1] trees, const float[::1] shares, const float[:, ::1] points,
    float[:, ::1] result,
):
    """Adds each tree's share to its class in `result` (m, classes)."""
    cdef int i, t
    cdef PyThreadState* thread = release_gil(points.shape[0])
    for t in range(trees.shape[0]):
        for i in range(points.shape[0]):
            result[i, classify(<Node*> &trees[t, 0], &points[i, 0])] += shares[t]
    restore_gil(thread)

#include "base/quantity.h"
#include "http/body_budget.h"
#include "unit.h"

static uint64_t count_tenants(const void *count)
{
    return *(const uint64_t *)count;
}

/* Its body is small, and its values take a little under a quarter of the budget. */
static bool is_parsed(BodyClaim *claim)
{
    bool has_room =
        body_claim_receive(claim, 10000) && body_claim_begin_parsing(claim, 10000, 4900);

    body_claim_end_parsing(claim);
    return has_room;
}

static void small_bodies_of_many_values_leave_room_for_other_tenants(void **state UNUSED)
{
    for (uint64_t tenants = 1; tenants <= 2; tenants++) {
        BodyBudget budget;
        BodyClaim claims[4];

        body_budget_init(&budget, MIB(4), count_tenants, &tenants);
        for (size_t i = 0; i < ARRAY_SIZE(claims); i++) {
            claims[i] = (BodyClaim){ &budget, .tenant = "ada" };
            assert_int_equal(is_parsed(&claims[i]), i < 3 || tenants == 1);
        }

        BodyClaim other = { &budget, .tenant = "bob" };
        assert_int_equal(is_parsed(&other), tenants == 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_bodies_of_many_values_leave_room_for_other_tenants),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}

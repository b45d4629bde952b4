
/* Turns a swizzle of a swizzle into one swizzle. */
struct swizzle_folder : public ir_hierarchical_visitor {
   bool progress = false;

   ir_visitor_status visit_enter(ir_swizzle *outer) override
   {
      const ir_swizzle *inner = outer->val->as_swizzle();
      if (inner) {
         const unsigned from[] = {inner->mask.x, inner->mask.y, inner->mask.z, inner->mask.w};
         const unsigned count = outer->mask.num_components;
         outer->mask.x = from[outer->mask.x];
         outer->mask.y = count > 1 ? from[outer->mask.y] : 0;
         outer->mask.z = count > 2 ? from[outer->mask.z] : 0;
         outer->mask.w = count > 3 ? from[outer->mask.w] : 0;
         outer->val = inner->val;
         progress = true;
      }
      return visit_continue;
   }
};

static bool
do_swizzle_swizzle(exec_list *instructions)
{
   swizzle_folder folder;
   folder.run(instructions);
   return folder.progress;
}

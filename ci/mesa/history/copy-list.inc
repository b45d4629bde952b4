/* The channels in `mask` of `to` hold channels of `from`. */
struct available_copy : public exec_node {
   DECLARE_RZALLOC_CXX_OPERATORS(available_copy)

   ir_variable *to, *from;
   unsigned mask;
   int channels[4];
   bool whole;
};

/* All that the list knows of one variable. */
struct acp_entry {
   ir_variable *rhs_full;
   ir_variable *rhs_element[4];
   unsigned rhs_channel[4];
};

struct copy_propagation_state {
   DECLARE_RZALLOC_CXX_OPERATORS(copy_propagation_state)

   exec_list copies;
   acp_entry last_read;

   static copy_propagation_state *create(void *owner)
   {
      return new (owner) copy_propagation_state;
   }

   copy_propagation_state *clone()
   {
      copy_propagation_state *twin = create(ralloc_parent(this));
      foreach_in_list(available_copy, copy, &copies)
         twin->copies.push_tail(new (twin) available_copy(*copy));
      return twin;
   }

   void erase_all()
   {
      copies.make_empty();
   }

   const acp_entry *read(ir_variable *variable)
   {
      last_read = {};
      foreach_in_list(available_copy, copy, &copies) {
         if (copy->to != variable)
            continue;
         if (copy->whole)
            last_read.rhs_full = copy->from;
         if (copy->whole && !variable->type->is_vector())
            continue;
         for (int i = 0; i < 4; i++) {
            if (!(copy->mask & 1u << i))
               continue;
            last_read.rhs_element[i] = copy->from;
            last_read.rhs_channel[i] = copy->channels[i];
         }
      }
      return &last_read;
   }

   void write_elements(ir_variable *to, ir_variable *from, unsigned mask, const int *channels,
                       bool whole = false)
   {
      if (!mask)
         return;
      available_copy *copy = new (this) available_copy;
      copy->to = to;
      copy->from = from;
      copy->mask = mask;
      memcpy(copy->channels, channels, sizeof(copy->channels));
      copy->whole = whole;
      copies.push_tail(copy);
   }

   void write_full(ir_variable *to, ir_variable *from)
   {
      const int in_order[] = {0, 1, 2, 3};
      write_elements(to, from, 0xf, in_order, true);
   }
};

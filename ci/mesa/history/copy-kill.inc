   foreach_in_list_safe(available_copy, copy, &state->copies) {
      if (copy->to == k->var) {
         copy->whole = false;
         copy->mask &= ~k->write_mask;
         if (!copy->mask) {
            copy->remove();
            continue; /* it has left the list */
         }
      }
      if (copy->from == k->var)
         copy->remove();
   }

<template>
  <div class="script">
    <button @click="copy">{{ copied === text ? "Copied" : "Copy the Python" }}</button>
    <pre ref="code">{{ text }}</pre>
  </div>
</template>

<script>
module.exports = {
  data: () => ({ copied: null }),
  methods: {
    copy() {
      // navigator.clipboard exists only under HTTPS, which a classroom's server seldom has.
      getSelection().selectAllChildren(this.$refs.code);
      if (document.execCommand("copy")) {
        this.copied = this.text;
        getSelection().removeAllRanges();
      }
    },
  },
};
</script>

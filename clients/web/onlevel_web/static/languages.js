export const LANGUAGES = {
  ja: {
    name: "日本語",
    voice: "ja-JP",
    greeting: "何を話しましょうか。",
    placeholder: "日本語で書いてください",
    levels: {
      N5: "Beginner",
      N4: "Elementary",
      N3: "Intermediate",
      N2: "Upper intermediate",
      N1: "Advanced",
    },
    topics: {
      食べ物: "好きな食べ物の話をしましょう。",
      家族: "家族の話をしましょう。",
      週末: "週末の話をしましょう。",
      旅行: "旅行の話をしましょう。",
      学校: "学校の話をしましょう。",
      音楽: "好きな音楽の話をしましょう。",
      天気: "今日の天気の話をしましょう。",
      動物: "好きな動物の話をしましょう。",
    },
  },
  en: {
    name: "English",
    voice: "en-US",
    greeting: "What shall we talk about?",
    placeholder: "Write in English",
    levels: {
      A1: "Beginner",
      A2: "Elementary",
      B1: "Intermediate",
      B2: "Upper intermediate",
      C1: "Advanced",
      C2: "Proficient",
    },
    topics: {
      Food: "Let's talk about food. What is good to cook at home?",
      Family: "Let's talk about family. What can a family do together?",
      Weekends: "Let's talk about weekends. What can I do on Sunday?",
      Travel: "Let's talk about travel. Where should I go next?",
      School: "Let's talk about school. What is a good way to study?",
      Music: "Let's talk about music. Why do people like it?",
      Weather: "Let's talk about the weather. Why does it rain?",
      Animals: "Let's talk about animals. Which one makes a good pet?",
    },
  },
};

export const languageOf = (level) => (level.startsWith("N") ? "ja" : "en");
